"""The demo's finished study, which bots and models make."""
