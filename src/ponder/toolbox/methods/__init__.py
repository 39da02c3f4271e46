"""The toolbox: one file for each method, which turns a goal into moves or says why it cannot."""
