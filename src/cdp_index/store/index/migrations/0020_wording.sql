-- A write asks for the leading atoms of a wording, of which a fact that flips leaves many.
DROP INDEX IF EXISTS atoms_wording;
CREATE INDEX atoms_wording ON atoms (wording, ended_at, standing);
