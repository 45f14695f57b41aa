CREATE INDEX epics_by_repo_and_phase ON epics (repo, phase, id);
