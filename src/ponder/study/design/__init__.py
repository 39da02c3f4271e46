"""What a study is made of: its settings, its ponds and its questions."""
