"""The commands of `cli.py`, by subject. Each parses options, calls the library and prints.

Imports are late, so that `tar --help` is quick and no command pays for another's libraries.
"""
