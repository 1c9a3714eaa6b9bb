"""Turns the user's files and tables into sections of text. These are the suffixes that each reader takes."""

MARKDOWN = (".md", ".markdown", ".mdx", ".rst")
TEXT = (".txt", ".text")
HTML = (".html", ".htm", ".xhtml")
PDF = (".pdf",)
CSV = (".csv", ".tsv")
JSON_LINES = (".jsonl", ".ndjson")
DATABASE = (".db", ".sqlite", ".sqlite3")
IN_FOLDERS = MARKDOWN + TEXT + HTML + PDF + CSV + JSON_LINES
