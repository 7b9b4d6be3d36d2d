//! Limits on size and concurrency, and stopping.

use tagwright_tests::service::{Connection, Service};

use super::{problem, request, serve, wait_for_metric};
use crate::support::Scratch;

/// A request that holds a permit until [`finish`] sends its body.
fn begin(service: &Service, token: &str, in_flight: usize) -> Connection {
    let (mut connection, length) = (service.connect().unwrap(), request().to_string().len());
    let head = format!("Host: test\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}");
    connection.send(&format!("POST /v1/plan HTTP/1.1\r\n{head}\r\n\r\n")).unwrap();
    wait_for_metric(service, &format!("tagwright_http_requests_in_flight {in_flight}"));
    connection
}

fn finish(mut connection: Connection) {
    connection.send(&request().to_string()).unwrap();
    assert_eq!(connection.answer().unwrap().json(200).unwrap()["updates"][0]["status"], "updated");
}

#[test]
fn a_large_body_gets_413_however_it_is_sent() {
    let body = request().to_string();
    let service = serve(&Scratch::new(), &format!("--max-body {}", body.len()));
    let mut connection = service.connect().unwrap();
    // The second is more than sockets buffer, and the connection must outlive it.
    for extra in [1, 32 << 20] {
        let answer = connection.request("POST", "/v1/plan", "", &(body.clone() + &" ".repeat(extra)));
        problem(&answer.unwrap(), 413, "too-large");
    }
    assert_eq!(connection.request("POST", "/v1/plan", "", &body).unwrap().status, 200);

    let chunks = format!("{:x}\r\n{body}\r\n1\r\n \r\n0\r\n\r\n", body.len());
    for rest in
        [format!("Transfer-Encoding: chunked\r\n\r\n{chunks}"), "Content-Length: 999999999999\r\n\r\n".into()]
    {
        let mut connection = service.connect().unwrap();
        connection.send(&format!("POST /v1/plan HTTP/1.1\r\nHost: test\r\n{rest}")).unwrap();
        problem(&connection.answer().unwrap(), 413, "too-large");
    }
}

#[test]
fn a_full_service_answers_429_and_no_tenant_can_fill_it() {
    let scratch = Scratch::new();
    let service =
        serve(scratch.write("tokens", "a shop\nb bank\nc\n"), "--token-file tokens --max-requests 2");
    let plan = |token| service.post("/v1/plan", token, &request()).unwrap();

    let shop = begin(&service, "a", 1);
    problem(&plan("a"), 429, "busy");
    let bank = begin(&service, "b", 2);
    assert_eq!(plan("c").headers["retry-after"], "1");
    assert_eq!(service.get("/readyz", "").unwrap().status, 200);

    drop(bank);
    wait_for_metric(&service, "tagwright_http_requests_in_flight 1");
    assert_eq!(plan("c").status, 200);
    finish(shop);
    assert_eq!(plan("a").status, 200);
}

#[cfg(unix)]
#[test]
fn sigterm_lets_requests_finish_and_takes_no_more() {
    let mut service = serve(&Scratch::new(), "");
    let (under_way, _idle) = (begin(&service, "", 1), service.connect().unwrap());
    service.daemon.signal("TERM").unwrap();
    service.daemon.wait_for_line("stopping").unwrap();
    assert!(service.connect().is_err());
    finish(under_way);
    assert_eq!(service.daemon.exit_status().unwrap().code(), Some(0));
    assert!(!service.daemon.log().contains("warning"), "{}", service.daemon.log());
}

#[test]
fn a_caller_that_hangs_up_on_a_silent_registry_keeps_nobody_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let service = serve(&Scratch::new(), "--max-requests 1");
    let body = serde_json::json!({"image": format!("{}/shop/api", silent.local_addr().unwrap())}).to_string();
    let mut caller = service.connect().unwrap();
    caller
        .send(&format!(
            "POST /v1/select HTTP/1.1\r\nHost: test\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))
        .unwrap();
    let _asked = silent.accept().unwrap();
    problem(&service.post("/v1/plan", "", &request()).unwrap(), 429, "busy");

    drop(caller);
    wait_for_metric(&service, "tagwright_http_requests_in_flight 0");
    assert_eq!(service.post("/v1/plan", "", &request()).unwrap().status, 200);
    let metrics = service.get("/metrics", "").unwrap().text;
    assert!(
        !metrics.contains("status=\"failed\""),
        "the abandoned request is to be still waiting: {metrics}"
    );
}
