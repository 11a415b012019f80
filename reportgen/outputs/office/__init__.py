"""What Word documents and PowerPoint decks are built from. Lengths are in points."""
