//! Probes and metrics.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use axum::http::{StatusCode, header};
use axum::routing::get;
use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

const DEFAULT_PORT: u16 = 8080;

pub fn listen(address: Option<SocketAddr>) -> anyhow::Result<TcpListener> {
    let everywhere =
        || bind_first((Ipv6Addr::UNSPECIFIED, DEFAULT_PORT).into(), (Ipv4Addr::UNSPECIFIED, DEFAULT_PORT).into());
    let place = address.map_or(format!("port {DEFAULT_PORT}"), |address| address.to_string());
    address.map_or_else(everywhere, bind).with_context(|| format!("cannot listen on {place}; change --http-addr"))
}

/// A kernel without IPv6 refuses the first address.
fn bind_first(both_families: SocketAddr, ipv4: SocketAddr) -> std::io::Result<TcpListener> {
    bind(both_families).or_else(|_| bind(ipv4))
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // Otherwise the sysctl net.ipv6.bindv6only would decide whether IPv4 is served.
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(128)?;
    TcpListener::from_std(socket.into())
}

/// `ready` does not depend on leadership or on Nomad: a standby is ready, or a rollout would wait
/// on it for ever, and restarting the operator does not mend Nomad.
pub async fn serve(listener: TcpListener, ready: Arc<AtomicBool>) -> std::io::Result<()> {
    let readiness = async move || match ready.load(Relaxed) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "still listing resources\n"),
    };
    let metrics = async || {
        let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
        crate::metrics::render().map(|text| (content_type, text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    let routes = axum::Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes).await
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The addresses stay on loopback. Only a socket for both families can have one that is mapped from IPv4.
    #[tokio::test]
    async fn an_ipv6_socket_serves_ipv4_too_and_ipv4_alone_is_the_fallback() {
        let address = |text: &str| text.parse::<SocketAddr>().unwrap();
        for (first, is_ipv6) in [("[::ffff:127.0.0.1]:0", true), ("[fe80::1]:0", false)] {
            let listener = bind_first(address(first), address("127.0.0.1:0")).unwrap();
            let bound = listener.local_addr().unwrap();
            assert_eq!(bound.is_ipv6(), is_ipv6);
            std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, bound.port())).unwrap();
        }
    }
}
