"""From files to models and results: what the commands do, apart from how they show it."""
