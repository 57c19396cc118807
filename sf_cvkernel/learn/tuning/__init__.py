"""How the estimators choose what the user left unset, from held-out training rows."""
