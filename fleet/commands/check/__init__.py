"""Will Hermes work on these hosts?"""
