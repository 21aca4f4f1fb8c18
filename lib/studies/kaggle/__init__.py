"""The real competitions: their files, our submissions, and where those rank."""
