import hashlib
import hmac
import os


def register(database, email, password):
    salt = os.urandom(16)
    row = email.lower(), salt, _digest(password, salt)
    return database.execute("INSERT INTO accounts (email, salt, digest) VALUES (?, ?, ?)", row).lastrowid


def find(database, email):
    return database.execute("SELECT * FROM accounts WHERE email = ?", [email.lower()]).fetchone()


def accepts(account, password):
    return hmac.compare_digest(account["digest"], _digest(password, account["salt"]))


def _digest(password, salt):
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 10_000)  # few rounds: this is a sample
