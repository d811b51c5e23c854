//! From `spec.s3` and its Secrets to a bucket.

use super::api::S3;
use crate::api::{LocalRef, Reason, Result};
use crate::backup::{Bucket, Credentials, Location};
use crate::controller::ReconcileContext;
use crate::k8s::{Named, Resource, SourceKind};
use crate::text::from_bytes;

/// The prefix as a folder: empty, or ending in a slash.
pub fn folder(s3: &S3) -> Result<String> {
    let prefix = s3.prefix.as_deref().unwrap_or_default().trim().trim_matches('/');
    if prefix.is_empty() {
        Ok(String::new())
    } else if prefix.contains(char::is_control) || prefix.split('/').any(|part| matches!(part, "" | "." | "..")) {
        Err(Reason::InvalidSpec.because("spec.s3.prefix has a control character, or an empty, . or .. part; remove it"))
    } else {
        Ok(format!("{prefix}/"))
    }
}

fn required((source, secret): &Named, key: &str) -> Result<String> {
    let value = secret.data.get(key).map(|bytes| from_bytes(bytes).into_owned());
    value.ok_or_else(|| source.missing_key(key))
}

pub async fn bucket(cx: &mut ReconcileContext, s3: &S3) -> Result<Bucket> {
    let credentials = match &s3.credentials_secret_ref {
        Some(LocalRef { name }) => {
            let secret = cx.source(SourceKind::Secret, name).await?;
            Credentials::Keys {
                id: required(&secret, "AWS_ACCESS_KEY_ID")?,
                secret: required(&secret, "AWS_SECRET_ACCESS_KEY")?,
                token: required(&secret, "AWS_SESSION_TOKEN").ok(),
            }
        }
        None if cx.may_use_ambient_credentials() && s3.endpoint.is_none() && s3.ca_secret_ref.is_none() => {
            Credentials::Ambient
        }
        None => {
            return Err(Reason::NotGranted.because(
                "Set spec.s3.credentialsSecretRef. The operator's own cloud identity serves only the namespaces in \
                 --ambient-credentials-namespaces, and never with endpoint or caSecretRef",
            ));
        }
    };
    let ca_pem = match &s3.ca_secret_ref {
        Some(LocalRef { name }) => Some(required(&cx.source(SourceKind::Secret, name).await?, "ca.crt")?.into_bytes()),
        None => None,
    };
    let S3 { bucket, endpoint, region, .. } = s3.clone();
    Bucket::new(&Location { bucket, endpoint, region, ca_pem }, credentials)
        .map_err(|fault| Reason::InvalidSpec.because(format!("spec.s3 cannot be used: {fault}")))
}
