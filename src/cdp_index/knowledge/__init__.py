"""The subjects that are known. Each folder holds its records, SQL, rules and facade."""
