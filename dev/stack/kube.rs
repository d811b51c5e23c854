//! etcd and kube-apiserver, and on request the controller manager. There is no kubelet.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};

use super::sandbox::{Process, Sandbox, free_port, output};
use super::{eventually, items};

/// A name in the API server's certificate, for a client that cannot use loopback.
pub const IN_CLUSTER_NAME: &str = "kubernetes.default.svc";
pub const API: &str = "nomad-operator.dev/v1alpha1";

pub struct Kube {
    pub url: String,
    /// The administrator's.
    pub token: String,
    pub kubeconfig: PathBuf,
    /// The start of 256 addresses of its own, like `127.1.2.` or `fd00::`. Services get the lower half.
    network: String,
    pub http: Client,
    server: Mutex<(Process, Command)>,
    etcd: Process,
    pub sandbox: Sandbox,
}

impl Kube {
    pub fn start() -> Self {
        Self::on(format!("127.{}.{}.", fastrand::u8(64..250), fastrand::u8(..)))
    }

    pub fn on(network: String) -> Self {
        let sandbox = Sandbox::new();
        let path = |name: &str| sandbox.dir.join(name).display().to_string();
        let [etcd_url, peer_url] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let mut etcd = sandbox.command("etcd");
        etcd.args([
            "--data-dir",
            &path("etcd"),
            "--unsafe-no-fsync",
            "--initial-cluster",
            &format!("default={peer_url}"),
        ]);
        etcd.args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        etcd.args(["--listen-peer-urls", &peer_url, "--initial-advertise-peer-urls", &peer_url]);
        let etcd = sandbox.spawn("etcd", &mut etcd);

        let token = format!("{:032x}", fastrand::u128(..));
        let signer = rcgen::KeyPair::generate().expect("a key");
        let serving = rcgen::generate_simple_self_signed(["127.0.0.1", IN_CLUSTER_NAME].map(str::to_owned))
            .expect("a certificate");
        sandbox.write("tokens.csv", format!("{token},admin,admin,system:masters\n"));
        sandbox.write("accounts.key", signer.serialize_pem());
        sandbox.write("accounts.pub", signer.public_key_pem());
        sandbox.write("serving.crt", serving.cert.pem());
        sandbox.write("serving.key", serving.signing_key.serialize_pem());
        let port = free_port();
        let mut command = sandbox.command("kube-apiserver");
        command.args(["--etcd-servers", &etcd_url, "--secure-port", &port.to_string(), "--cert-dir", &path("certs")]);
        command.args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]);
        command.args(["--tls-cert-file", &path("serving.crt"), "--tls-private-key-file", &path("serving.key")]);
        command.args(["--token-auth-file", &path("tokens.csv"), "--authorization-mode=RBAC"]);
        command.args([
            "--service-account-signing-key-file",
            &path("accounts.key"),
            "--service-account-key-file",
            &path("accounts.pub"),
        ]);
        command.args(["--service-account-issuer=https://127.0.0.1", "--allow-privileged"]);
        command.arg(format!("--service-cluster-ip-range={network}0/{}", if network.contains(':') { 121 } else { 25 }));
        let server = sandbox.spawn("kube-apiserver", &mut command);

        let root = reqwest::Certificate::from_pem(serving.cert.pem().as_bytes()).expect("PEM");
        // Over HTTP/2 all calls would share one connection, whose streams the watches use up.
        let http =
            Client::builder().http1_only().tls_certs_only([root]).no_proxy().timeout(None).build().expect("a client");
        let url = format!("https://127.0.0.1:{port}");
        let mut kube = Self {
            url,
            token,
            kubeconfig: PathBuf::new(),
            network,
            http,
            server: Mutex::new((server, command)),
            etcd,
            sandbox,
        };
        kube.kubeconfig = kube.kubeconfig_for("default", &kube.token);
        kube.wait_ready();
        kube
    }

    /// One of the addresses of its network.
    pub fn address(&self, last: u8) -> String {
        if self.network.contains(':') { format!("{}{last:x}", self.network) } else { format!("{}{last}", self.network) }
    }

    /// Those of kube-apiserver and etcd.
    #[allow(dead_code, reason = "only the benchmark asks")]
    pub fn process_ids(&self) -> [u32; 2] {
        [self.server.lock().expect("not poisoned").0.id(), self.etcd.id()]
    }

    fn wait_ready(&self) {
        eventually("kube-apiserver", || {
            self.server.lock().expect("not poisoned").0.assert_running();
            self.request(Method::GET, "/readyz").send()?.error_for_status()
        });
    }

    /// Kills the API server, runs `meanwhile`, and starts it again.
    pub fn restart(&self, meanwhile: impl FnOnce()) {
        self.server.lock().expect("not poisoned").0.kill();
        meanwhile();
        let mut server = self.server.lock().expect("not poisoned");
        server.0 = self.sandbox.spawn("kube-apiserver", &mut server.1);
        drop(server);
        self.wait_ready();
    }

    pub fn start_controllers(&self) -> Process {
        let mut command = self.sandbox.command("kube-controller-manager");
        command.arg("--kubeconfig").arg(&self.kubeconfig).args(["--leader-elect=false", "--secure-port=0"]);
        command.arg("--controllers=statefulset,garbagecollector,serviceaccount,pvc-protection,disruption");
        self.sandbox.spawn("kube-controller-manager", &mut command)
    }

    pub fn install_crds(&self) {
        output(
            self.kubectl()
                .args(["apply", "--server-side", "-f"])
                .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("crds")),
        );
        self.wait_for_crds();
    }

    pub fn wait_for_crds(&self) {
        for plural in self.plurals() {
            eventually("the CRDs", || self.call(Method::GET, &format!("/apis/{API}/{plural}"), None));
        }
    }

    pub fn plurals(&self) -> Vec<String> {
        let crds = self.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
        items(&crds["items"])
            .iter()
            .filter_map(|crd| crd["spec"]["names"]["plural"].as_str().map(str::to_owned))
            .collect()
    }

    pub fn kubeconfig_for(&self, namespace: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": {"server": self.url, "certificate-authority": self.sandbox.dir.join("serving.crt")}}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local", "namespace": namespace}}],
        });
        self.sandbox.write(&format!("kubeconfig-{:08x}", fastrand::u32(..)), config.to_string())
    }

    pub fn tool(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program);
        command.env("KUBECONFIG", &self.kubeconfig);
        command
    }

    pub fn kubectl(&self) -> Command {
        self.tool("kubectl")
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// A PATCH is a merge patch. The error begins with the status code.
    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.request(method, path).header("Content-Type", content_type).timeout(super::PATIENCE);
        let response =
            request.body(body.map(Value::to_string).unwrap_or_default()).send().map_err(|error| error.to_string())?;
        let (status, text) = (response.status(), response.text().map_err(|error| error.to_string())?);
        if status.is_success() {
            Ok(serde_json::from_str(&text).unwrap_or_default())
        } else {
            Err(format!("{status}: {text}"))
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, None).expect(path)
    }

    pub fn create_namespace(&self, name: &str) {
        self.call(Method::POST, "/api/v1/namespaces", Some(&json!({"metadata": {"name": name}})))
            .expect("a new namespace");
    }
}

/// The `apiVersion` of one of Kubernetes' kinds that the tests use, or of one of the operator's.
pub fn api_version(kind: &str) -> &'static str {
    match kind {
        "Secret" | "ConfigMap" | "Event" | "Pod" | "Service" | "ServiceAccount" | "PersistentVolumeClaim" => "v1",
        "StatefulSet" => "apps/v1",
        "PodDisruptionBudget" => "policy/v1",
        _ => API,
    }
}

pub fn collection(kind: &str, namespace: &str) -> String {
    let (version, plural) = (api_version(kind), format!("{}s", kind.to_lowercase()).replace("cys", "cies"));
    format!("/{}/{version}/namespaces/{namespace}/{plural}", if version == "v1" { "api" } else { "apis" })
}
