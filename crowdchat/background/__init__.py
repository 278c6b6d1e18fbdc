"""Work outside a request: the job runner, on-demand workers and the ticker."""
