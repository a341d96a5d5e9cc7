"""The integration user: OAuth tokens, passwords, and the lockout after repeated bad sign-ins."""

import base64
import secrets
from urllib.parse import parse_qsl

from .server import Refusal, json_reply, rest_error


def credentials(request, scheme):
    given, _, value = request.headers.get("authorization", "").partition(" ")
    return value if given.lower() == scheme else None


def basic(user, password):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def oauth_error(status, code):
    return Refusal(json_reply({"error": code}, status))


class Account:
    def __init__(self, tenant):
        self.tenant = tenant
        self.tokens = set()
        self.bad_sign_ins = 0

    @property
    def locked(self):
        return self.bad_sign_ins >= self.tenant.lockout_after

    def sign_in(self, correct):
        with self.tenant.lock:
            if self.locked:
                return False
            self.bad_sign_ins = 0 if correct else self.bad_sign_ins + 1
            if self.locked:
                self.tenant.violations.append("Repeated bad sign-ins locked the account.")
            return correct

    def has_token(self, request):
        return credentials(request, "bearer") in self.tokens and not self.locked

    def require_token(self, request):
        if not self.has_token(request):
            raise rest_error(401, "invalid or expired access token")

    def require_token_or_basic(self, request):
        given = credentials(request, "basic")
        if given is None:
            self.require_token(request)
        elif not self.sign_in(given == basic(self.tenant.username, self.tenant.password)):
            raise rest_error(401, "invalid username or password")

    def grant(self, request):
        tenant = self.tenant
        if request.method != "POST" or request.media_type != "application/x-www-form-urlencoded":
            raise rest_error(400, "A token request is a form-encoded POST.", violation=True)
        form = dict(parse_qsl(request.body.decode()))
        if form.get("grant_type") != "refresh_token":
            raise oauth_error(400, "unsupported_grant_type")
        client = credentials(request, "basic") or basic(
            form.get("client_id"), form.get("client_secret")
        )
        known = client == basic(tenant.client_id, tenant.client_secret)
        if not self.sign_in(known and form.get("refresh_token") == tenant.refresh_token):
            raise oauth_error(400, "invalid_grant") if known else oauth_error(401, "invalid_client")
        token = secrets.token_urlsafe(24)
        self.tokens.add(token)
        return json_reply(
            {"access_token": token, "token_type": "Bearer", "refresh_token": tenant.refresh_token}
        )
