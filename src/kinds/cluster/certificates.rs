//! The CA and the agents' certificates, as pure functions of what is stored and the time.

use std::time::Duration;

use anyhow::{Context, ensure};
use k8s_openapi::jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::names::{ByRole, ROLES};
use super::owned::Data;
use crate::text::digest;

const CA_LIFETIME: i64 = 10 * 365 * 86_400;
/// For clocks that are behind.
const BACKDATING: i64 = 300;

pub struct Authority {
    pem: String,
    /// Its name and public key. Certificates stay valid under any CA certificate that has the same.
    id: String,
    expires: i64,
    issuer: Issuer<'static, KeyPair>,
}

pub struct Request {
    pub names: ByRole<Vec<String>>,
    pub lifetime: Duration,
    /// How long a changed Secret gets to reach every pod.
    pub settling: Duration,
}

pub fn text(data: &Data, key: &str) -> String {
    data.get(key).map(|bytes| crate::text::from_bytes(bytes).into_owned()).unwrap_or_default()
}

pub fn set(data: &mut Data, key: &str, value: impl ToString) {
    data.insert(key.to_owned(), value.to_string().into_bytes());
}

fn expiry(pem: &str) -> Option<i64> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
    Some(pem.parse_x509().ok()?.validity().not_after.timestamp())
}

fn parameters(subject: &str, names: &[String], now: i64, expires: i64) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, subject);
    params.not_before = OffsetDateTime::from_unix_timestamp(now - BACKDATING)?;
    params.not_after = OffsetDateTime::from_unix_timestamp(expires)?;
    params.serial_number = Some(crate::text::random_bytes::<16>().to_vec().into());
    Ok(params)
}

/// The operator's own CA. It is renewed with the key that it has, so nobody's trust has to change.
pub fn own_authority(stored: Option<Data>, cluster: &str, now: Timestamp) -> anyhow::Result<Data> {
    let (mut data, now) = (stored.unwrap_or_default(), now.as_second());
    if expiry(&text(&data, "tls.crt")).is_some_and(|expires| expires - now > CA_LIFETIME / 3) {
        return Ok(data);
    }
    let key =
        if data.contains_key("tls.key") { KeyPair::from_pem(&text(&data, "tls.key")) } else { KeyPair::generate() }?;
    let mut params = parameters(&format!("Nomad CA {cluster}"), &[], now, now + CA_LIFETIME)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    set(&mut data, "tls.crt", params.self_signed(&key)?.pem());
    set(&mut data, "tls.key", key.serialize_pem());
    Ok(data)
}

impl Authority {
    /// The error never quotes the data.
    pub fn open(data: &Data, now: Timestamp) -> anyhow::Result<Self> {
        let pem = format!("{}\n", text(data, "tls.crt").trim());
        let (_, first) =
            x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok().context("tls.crt is missing or not PEM")?;
        let certificate = first.parse_x509().ok().context("tls.crt is no certificate")?;
        let key = KeyPair::from_pem(&text(data, "tls.key")).ok().context("tls.key is missing, encrypted or not PEM")?;
        let expires = certificate.validity().not_after.timestamp();
        ensure!(certificate.is_ca(), "tls.crt is not the certificate of a CA");
        ensure!(
            *certificate.public_key().subject_public_key.data == *key.public_key_raw(),
            "tls.key is not the key of tls.crt"
        );
        ensure!(expires > now.as_second(), "tls.crt has expired");
        let id = digest([certificate.subject().as_raw(), key.public_key_raw()].concat());
        let issuer =
            Issuer::from_ca_cert_der(&first.contents[..].into(), key).ok().context("tls.crt cannot be used to sign")?;
        Ok(Self { pem, id, expires, issuer })
    }

    /// The agents' Secret as it should be now. A new CA takes three steps, with time between them
    /// for the pods to reload: trust both, issue from the new one, and trust only that.
    pub fn next(&self, stored: Option<Data>, request: &Request, now: Timestamp) -> anyhow::Result<Data> {
        let mut data = stored.unwrap_or_default();
        let (trusted, issuer) = (text(&data, "ca.crt"), text(&data, "issuer"));
        let changed = text(&data, "changed-at").parse::<Timestamp>().unwrap_or(Timestamp::UNIX_EPOCH);
        let has_settled = now.duration_since(changed).as_secs_f64() >= request.settling.as_secs_f64();
        let (second, lifetime) = (now.as_second(), i64::try_from(request.lifetime.as_secs())?);
        let expires = self.expires.min(second + lifetime);
        let names = digest(format!("{:?}", [&request.names.servers, &request.names.clients]));
        // One that ends with the CA cannot be bettered until that is renewed.
        let is_due = expiry(&text(&data, "server.crt")).is_none_or(|end| end - second < lifetime / 3 && end < expires);

        if trusted.is_empty() || (issuer == self.id && trusted != self.pem && has_settled) {
            set(&mut data, "ca.crt", &self.pem);
        } else if issuer != self.id && !trusted.contains(&self.pem) {
            set(&mut data, "ca.crt", trusted + &self.pem);
            set(&mut data, "changed-at", now);
            return Ok(data);
        }
        let is_switching = issuer != self.id;
        if if is_switching { has_settled } else { is_due || text(&data, "names") != names } {
            for role in ROLES {
                let (key, names) = (KeyPair::generate()?, &request.names[role]);
                let mut params = parameters(&names[0], names, second, expires)?;
                params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
                params.extended_key_usages =
                    vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
                params.use_authority_key_identifier_extension = true;
                set(&mut data, &format!("{}.crt", role.name()), params.signed_by(&key, &self.issuer)?.pem());
                set(&mut data, &format!("{}.key", role.name()), key.serialize_pem());
            }
            set(&mut data, "issuer", &self.id);
            set(&mut data, "names", names);
            set(&mut data, "changed-at", now);
        }
        Ok(data)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: i64 = 86_400;

    fn day(day: i64) -> Timestamp {
        Timestamp::from_second(1_900_000_000 + day * DAY).unwrap()
    }

    fn next(ca: &Data, stored: Option<&Data>, at: i64) -> Data {
        let [lifetime, settling] = [90, 2].map(|days| Duration::from_secs(days * 86_400));
        let request = Request { names: ByRole::with(|role| vec![role.name().to_owned()]), lifetime, settling };
        Authority::open(ca, day(at)).unwrap().next(stored.cloned(), &request, day(at)).unwrap()
    }

    #[test]
    fn certificates_are_renewed_with_a_third_of_their_life_left() {
        let ca = own_authority(None, "n", day(0)).unwrap();
        let first = next(&ca, None, 0);
        assert_eq!(next(&ca, Some(&first), 59), first);
        assert_eq!(expiry(&text(&next(&ca, Some(&first), 61), "client.crt")), Some(day(151).as_second()));
        let last = next(&ca, Some(&first), 3640);
        assert_eq!(next(&ca, Some(&last), 3641), last, "one that ends with its CA is not issued again and again");
    }

    #[test]
    fn the_own_ca_is_renewed_as_the_same_issuer() {
        let ca = own_authority(None, "n", day(0)).unwrap();
        assert_eq!(own_authority(Some(ca.clone()), "n", day(2400)).unwrap(), ca);
        let renewed = own_authority(Some(ca.clone()), "n", day(2500)).unwrap();
        let before = next(&ca, None, 2490);
        let after = next(&renewed, Some(&before), 2500);
        assert_ne!(renewed["tls.crt"], ca["tls.crt"]);
        assert_eq!((&after["ca.crt"], &after["server.crt"]), (&renewed["tls.crt"], &before["server.crt"]));
    }

    #[test]
    fn a_new_ca_is_trusted_before_it_is_used_and_the_old_one_after() {
        let [old, new] = ["old", "new"].map(|name| own_authority(None, name, day(0)).unwrap());
        let first = next(&old, None, 0);
        let mut stored = first.clone();
        for (at, trusted, is_reissued) in [(10, 2, false), (11, 2, false), (12, 2, true), (13, 2, true), (14, 1, true)]
        {
            stored = next(&new, Some(&stored), at);
            let found = (text(&stored, "ca.crt").matches("BEGIN").count(), stored["server.crt"] != first["server.crt"]);
            assert_eq!(found, (trusted, is_reissued), "day {at}");
        }
    }

    #[test]
    fn a_wrong_ca_is_named() {
        let [ca, other] = ["a", "b"].map(|name| own_authority(None, name, day(0)).unwrap());
        let leaf = next(&ca, None, 0);
        for (certificate, key, at, expected) in [
            (&b"x".to_vec(), &ca["tls.key"], 0, "not PEM"),
            (&ca["tls.crt"], &other["tls.key"], 0, "not the key"),
            (&leaf["server.crt"], &leaf["server.key"], 0, "not the certificate of a CA"),
            (&ca["tls.crt"], &ca["tls.key"], 4000, "expired"),
        ] {
            let data = Data::from([("tls.crt".to_owned(), certificate.clone()), ("tls.key".to_owned(), key.clone())]);
            assert!(Authority::open(&data, day(at)).err().unwrap().to_string().contains(expected), "{expected}");
        }
    }
}
