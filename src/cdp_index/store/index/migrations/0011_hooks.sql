-- A hook must find the event folders, and a pack the newest atoms of a type, without a scan.
CREATE INDEX files_record_folders ON files (role, stamp) WHERE role = 'record folder';
CREATE INDEX knowledge_items_atoms
    ON knowledge_items (type, occurred_at DESC, id, visibility, project_id)
    WHERE kind = 'memory' AND status = 'active';
