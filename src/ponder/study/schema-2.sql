-- From version 1 to version 2. A new database is made by schema.sql and then by this.

-- Ids that differ only in letter case are one person's. Version 1 enrolled both, so keys may repeat.
ALTER TABLE participants ADD COLUMN recruitment_key TEXT;
UPDATE participants SET recruitment_key = key_of(recruitment_id);
CREATE INDEX participants_by_key ON participants (recruitment_key);

-- Version 1 marked nobody as past the introduction in a study without comprehension questions.
UPDATE participants SET passed = 1 WHERE id IN (SELECT participant FROM trials WHERE response IS NOT NULL);

-- Where the gold beetle is drawn, in the pond's own coordinates, or NULL where it is hidden.
ALTER TABLE trials ADD COLUMN gold_x REAL;
ALTER TABLE trials ADD COLUMN gold_y REAL;
