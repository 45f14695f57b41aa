//! A browser's session, which takes two halves: an HttpOnly cookie, and a key that the page sends.
//!
//! Browsers give a host's cookies to every port of it, such as an agent's development server on
//! localhost. The key is stored by origin, port included, so a cookie that leaks that way is worthless.
//! The cookie is signed with the token that was shown, so it holds on every replica and ends with the token.

use aws_lc_rs::digest::Digest;
use aws_lc_rs::hmac;
use http::{HeaderMap, header};
use jiff::Timestamp;

pub const KEY_HEADER: &str = "x-repogate-session";
pub const COOKIE_PREFIX: &str = "repogate_session";
pub const LIFETIME_S: i64 = 12 * 3600;

pub struct Session {
    pub key: String,
    /// `EXPIRY.SIGNATURE`
    pub cookie: String,
}

impl Session {
    pub fn start(token: &Digest, random: [u8; 32], now: Timestamp) -> Self {
        let (key, expiry) = (hex::encode(random), now.as_second() + LIFETIME_S);
        let signature = hmac::sign(&signer(token), format!("{expiry}.{key}").as_bytes());
        Self { cookie: format!("{expiry}.{}", hex::encode(signature)), key }
    }

    /// Several appliances on one host each have a cookie, and the browser sends them all.
    pub fn shown(headers: &HeaderMap) -> impl Iterator<Item = Self> {
        let key = key(headers);
        let lines = headers.get_all(header::COOKIE).iter();
        lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).filter_map(move |pair| {
            let (name, value) = str::from_utf8(pair).ok()?.trim().split_once('=')?;
            let key = key.filter(|_| name.starts_with(COOKIE_PREFIX))?;
            Some(Self { key: key.into(), cookie: value.into() })
        })
    }

    pub fn is_of(&self, token: &Digest, now: Timestamp) -> bool {
        let Some((expiry, signature)) = self.cookie.split_once('.') else { return false };
        let signed = format!("{expiry}.{}", self.key);
        expiry.parse().is_ok_and(|expiry: i64| now.as_second() < expiry)
            && hex::decode(signature)
                .is_ok_and(|it| hmac::verify(&signer(token), signed.as_bytes(), &it).is_ok())
    }
}

pub fn key(headers: &HeaderMap) -> Option<&str> {
    headers.get(KEY_HEADER)?.to_str().ok().filter(|key| key.len() == 64)
}

fn signer(token: &Digest) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token.as_ref())
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::digest::{SHA256, digest};

    use super::*;

    #[test]
    fn a_session_is_of_one_token_and_cannot_be_prolonged() {
        let (token, other) = (digest(&SHA256, b"token"), digest(&SHA256, b"other"));
        let at = |second| Timestamp::from_second(second).unwrap();
        let session = Session::start(&token, [7; 32], at(0));
        assert!(session.is_of(&token, at(LIFETIME_S - 1)));
        assert!(!session.is_of(&token, at(LIFETIME_S)) && !session.is_of(&other, at(0)));
        let prolonged = Session { cookie: format!("9{}", session.cookie), ..session };
        assert!(!prolonged.is_of(&token, at(0)));
    }
}
