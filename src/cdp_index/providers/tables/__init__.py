"""Feedback from any table: a CSV, a workbook, or JSON records."""
