class AuthError(Exception):
    status = 401


class BadCredentials(AuthError):
    """The email or the password is wrong. Never say which."""


class AccountDisabled(AuthError):
    status = 403
