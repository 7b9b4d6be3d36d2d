//! Connections: accepting them, bounding them, and letting them finish.

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::reload::Live;

/// Well below the usual limit of 1024 open files. Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// This also ends idle connections. Go's client drops them after 90 seconds, and must be the first to.
const HEAD_TIME: Duration = Duration::from_secs(100);
/// Ends a connection whose peer never reads its answer, however it stalls.
const CONNECTION_TIME: Duration = Duration::from_secs(3600);
/// Within the 30 seconds that Kubernetes allows by default.
const STOP_TIME: Duration = Duration::from_secs(25);

/// An open port.
pub struct Listener {
    socket: TcpListener,
    tls: Option<Live<ServerConfig>>,
}

impl Listener {
    /// Opens it, and logs its address.
    pub async fn bind(address: SocketAddr, tls: Option<Live<ServerConfig>>) -> Result<Self> {
        let socket =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let address = socket.local_addr()?;
        tracing::info!("listening on {scheme}://{address}");
        Ok(Self { socket, tls })
    }

    /// Serves until `stop` completes, and then until the requests under way are answered.
    pub async fn serve(self, router: Router, stop: impl Future<Output = ()>) {
        let (room, open, mut stop) =
            (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new(), pin!(stop));
        loop {
            let next = async { (Arc::clone(&room).acquire_owned().await, self.accept().await) };
            let (permit, stream) = tokio::select! {
                next = next => next,
                () = &mut stop => break,
            };
            let (tls, router, watcher) = (self.tls.as_ref().map(Live::get), router.clone(), open.watcher());
            tokio::spawn(async move {
                let _permit = permit;
                let Some(config) = tls else { return converse(stream, router, watcher).await };
                if let Ok(Ok(stream)) =
                    timeout(HANDSHAKE_TIME, TlsAcceptor::from(config).accept(stream)).await
                {
                    converse(stream, router, watcher).await;
                }
            });
        }
        drop(self.socket);
        if timeout(STOP_TIME, open.shutdown()).await.is_err() {
            tracing::warn!("some requests were still not answered");
        }
    }

    async fn accept(&self) -> TcpStream {
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    _ = stream.set_nodelay(true);
                    return stream;
                }
                Err(error) => {
                    // Most likely no file descriptor is left, until some connection ends.
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    watcher: Watcher,
) {
    let opened = Instant::now();
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request: hyper::Request<Incoming>| {
        let answer = router.call(request);
        async move {
            let mut response = answer.await?;
            // A peer that does read is told to reconnect long before it would be cut off.
            if opened.elapsed() > CONNECTION_TIME / 2 {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // What goes wrong here is the peer's doing, and logging it would let anyone fill the log.
    _ = timeout(CONNECTION_TIME, watcher.watch(connection)).await;
}

/// Reads the value of `--listen`.
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or("write it as `127.0.0.1:8080`, or `0.0.0.0:8080` for every address")
}
