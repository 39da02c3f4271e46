"""Finding the relabellings of variables and states that leave a question's part of the model as it was."""
