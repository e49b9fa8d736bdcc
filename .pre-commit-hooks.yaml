- id: cdp-index-check
  name: cdp-index check
  description: Check links, frontmatter, collections and records.
  entry: cdp-index check
  language: python
  # Deleting or renaming one file can break a link in any other.
  pass_filenames: false
  always_run: true
