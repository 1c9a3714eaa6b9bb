import secrets

from . import accounts, errors

SESSION_SECONDS = 3600


def login(database, cache, email, password):
    """Returns the id of a new session."""
    account = accounts.find(database, email)
    if account is None or not accounts.accepts(account, password):
        raise errors.BadCredentials
    if account["disabled"]:
        raise errors.AccountDisabled
    session = secrets.token_urlsafe()
    cache.set(f"session:{session}", account["id"], SESSION_SECONDS)
    return session


def signed_in(cache, session):
    return cache.get(f"session:{session}")


def logout(cache, session):
    cache.delete(f"session:{session}")
