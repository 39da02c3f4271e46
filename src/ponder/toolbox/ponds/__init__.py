"""The forms that the methods take on a pond, where variables are points in regions, and their pictures."""
