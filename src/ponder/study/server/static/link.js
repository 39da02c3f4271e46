// The ids in the link that brought the participant here. The server judges whether they are usable.

const parameters = new URLSearchParams(location.search);

function read(name) {
  const [, value] = [...parameters].find(([other]) => other.toUpperCase() === name.toUpperCase()) ?? [];
  return value?.trim() ?? null;
}

export const isFromProlific = read("PROLIFIC_PID") !== null;

export const recruitment = {
  recruitment_id: read("PROLIFIC_PID") ?? read("participant"),
  study_id: read("STUDY_ID") || null,
  session_id: read("SESSION_ID") || null,
};

export const hasId = recruitment.recruitment_id !== null;

export function reopenWithId(id) {
  const name = isFromProlific ? "PROLIFIC_PID" : "participant";
  const others = [...parameters].filter(([other]) => other.toUpperCase() !== name.toUpperCase());
  location.search = new URLSearchParams([[name, id], ...others]);
}
