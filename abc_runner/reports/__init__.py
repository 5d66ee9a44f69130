"""What users read and take away: exports, the report, comparisons and checks."""
