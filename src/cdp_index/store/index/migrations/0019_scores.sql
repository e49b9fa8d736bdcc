-- A rating as it was given, on its own scale. `rating` is the same answer mapped onto 1 to 5.
ALTER TABLE feedback_items ADD COLUMN score REAL;
ALTER TABLE feedback_items ADD COLUMN scale_low INTEGER;
ALTER TABLE feedback_items ADD COLUMN scale_high INTEGER;
