from shop.auth import errors
from shop.auth.login import logout, signed_in

from .case import ShopCase


class LoginTest(ShopCase):
    def test_opens_a_session(self):
        self.assertEqual(signed_in(self.cache, self.login("right")), self.account)

    def test_sessions_differ(self):
        self.assertNotEqual(self.login("right"), self.login("right"))

    def test_email_ignores_case(self):
        self.assertTrue(self.login("right", "Buyer@Example.com"))

    def test_wrong_password(self):
        self.assertRaises(errors.BadCredentials, self.login, "wrong")

    def test_unknown_email(self):
        self.assertRaises(errors.BadCredentials, self.login, "right", "nobody@example.com")

    def test_disabled_account(self):
        self.database.execute("UPDATE accounts SET disabled = 1")
        self.assertRaises(errors.AccountDisabled, self.login, "right")

    def test_session_expires(self):
        session = self.login("right")
        self.now += 3600
        self.assertIsNone(signed_in(self.cache, session))

    def test_logout(self):
        logout(self.cache, session := self.login("right"))
        self.assertIsNone(signed_in(self.cache, session))
