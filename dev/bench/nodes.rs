//! One NomadNodeMeta over many nodes. The nodes are simulated, since no small machine runs 5,000
//! clients: a stand-in answers the node routes, and passes the claims on to a real Nomad.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::rig::{Case, Servers, at_rest, create, ready, wait};
use crate::stack::operator::Operator;

struct Fleet {
    /// The highest index, and each node's index and metadata.
    nodes: watch::Sender<(u64, Vec<(u64, Value)>)>,
    /// How many blocking lists of nodes have begun.
    lists: AtomicUsize,
    nomad: String,
    http: reqwest::Client,
}

impl Fleet {
    fn patch(&self, node: usize, patch: &Value) {
        self.nodes.send_modify(|(index, nodes)| {
            *index += 1;
            nodes[node].0 = *index;
            patch.as_object().into_iter().flatten().for_each(|(key, value)| nodes[node].1[key] = value.clone());
        });
    }

    fn meta(&self, node: usize) -> Value {
        self.nodes.borrow().1[node].1.clone()
    }
}

async fn answer(State(fleet): State<Arc<Fleet>>, method: Method, uri: Uri, body: Bytes) -> Response {
    let query: HashMap<&str, &str> =
        uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')).collect();
    let node = uri.path().strip_prefix("/v1/node/").or(query.get("node_id").copied()).and_then(|id| id.parse().ok());
    let reply = if let Some(node) = node {
        if method == Method::POST {
            fleet.patch(node, &serde_json::from_slice::<Value>(&body).expect("JSON")["Meta"]);
        }
        json!({"Meta": fleet.meta(node), "Static": {}})
    } else if uri.path() == "/v1/nodes" {
        let seen: u64 = query.get("index").and_then(|index| index.parse().ok()).unwrap_or(0);
        fleet.lists.fetch_add((seen > 0).into(), SeqCst);
        let _ =
            tokio::time::timeout(Duration::from_secs(30), fleet.nodes.subscribe().wait_for(|(index, _)| *index > seen))
                .await
                .map(drop);
        let stub = |(id, (index, _)): (usize, &(u64, Value))| {
            // The padding stands for the fields that the operator does not read.
            json!({
                "ID": id.to_string(), "Name": format!("n{id}"), "Datacenter": "dc1", "NodeClass": "", "NodePool": "default",
                "Status": "ready", "Version": "1.11.3", "Drain": false, "SchedulingEligibility": "eligible",
                "CreateIndex": 1, "ModifyIndex": index, "Rest": "x".repeat(400),
            })
        };
        fleet.nodes.borrow().1.iter().enumerate().map(stub).collect()
    } else {
        let Ok(reply) = fleet.http.request(method, format!("{}{uri}", fleet.nomad)).body(body).send().await else {
            return axum::http::StatusCode::BAD_GATEWAY.into_response();
        };
        let (status, mut headers) = (reply.status(), reply.headers().clone());
        headers.remove("transfer-encoding");
        return (status, headers, reply.bytes().await.unwrap_or_default()).into_response();
    };
    ([("X-Nomad-Index", fleet.nodes.borrow().0.to_string())], reply.to_string()).into_response()
}

pub fn measure(count: usize) {
    let case = Case(format!("{count} simulated nodes"));
    let Servers { kube, nomad } = Servers::start();
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    let http = reqwest::Client::builder().no_proxy().build().expect("a client");
    let fleet = Arc::new(Fleet {
        nodes: watch::Sender::new((1, vec![(1, json!({})); count])),
        lists: AtomicUsize::new(0),
        nomad: nomad.url.clone(),
        http,
    });
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a port");
    let address = format!("http://{}", listener.local_addr().expect("its address"));
    runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer).with_state(fleet.clone())).into_future());

    let operator = Operator::start(&kube.kubeconfig, |command| _ = command.env("NOMAD_ADDR", address));
    let started = Instant::now();
    create(&kube, "NomadNodeMeta", "racks", json!({"selector": {"all": true}, "meta": {"rack": "r1"}}));
    wait("every node", || ready(&operator) == 1);
    assert!((0..count).all(|node| fleet.meta(node)["rack"] == "r1"));
    case.row("Apply to Ready", format!("{:.1} s", started.elapsed().as_secs_f64()));
    case.row("At rest for 60 s", at_rest(&kube, &operator));
    // The feed rests between two lists. The first change meets a list that waits, and the second a rest.
    let lists = fleet.lists.load(SeqCst);
    wait("the next list", || fleet.lists.load(SeqCst) > lists);
    for (node, measure) in ["A change that the servers have heard of, to repaired", "The same, right after another"]
        .into_iter()
        .enumerate()
    {
        fleet.patch(node, &json!({"rack": "outside"}));
        let started = Instant::now();
        wait("the repair", || fleet.meta(node)["rack"] == "r1");
        case.row(measure, format!("{} ms", started.elapsed().as_millis()));
    }
    case.row("Peak memory", format!("{:.0} MiB", operator.peak_memory_mib()));
}
