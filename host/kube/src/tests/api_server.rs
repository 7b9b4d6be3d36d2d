//! A scripted API server: it serves Applications, and keeps whatever else is written to it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use http::{Method, Request, Response};
use kube::client::Body;
use serde_json::{Value, json};

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/applications";

#[derive(Clone, Default)]
pub(super) struct ApiServer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By path.
    objects: BTreeMap<String, Value>,
    /// The method and path of each, in order.
    writes: Vec<String>,
    version: u64,
}

impl ApiServer {
    pub(super) fn client(&self) -> kube::Client {
        let server = self.clone();
        let serve = move |request: Request<Body>| {
            let server = server.clone();
            async move {
                let (head, body) = request.into_parts();
                if head.uri.query().is_some_and(|query| query.contains("watch=true")) {
                    std::future::pending::<()>().await;
                }
                let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
                let answer = server.0.lock().unwrap().answer(&head.method, head.uri.path(), body);
                let absent =
                    json!({"kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404});
                let (status, body) = answer.map_or((404, absent), |found| (200, found));
                let body = Body::from(body.to_string().into_bytes());
                Ok::<_, Infallible>(Response::builder().status(status).body(body).unwrap())
            }
        };
        kube::Client::new(tower::service_fn(serve), "tagwright")
    }

    pub(super) fn add(&self, application: Value) {
        let [namespace, name] =
            ["namespace", "name"].map(|key| application["metadata"][key].as_str().unwrap());
        self.0.lock().unwrap().put(application_path(namespace, name), application.clone());
    }

    pub(super) fn application(&self, namespace: &str, name: &str) -> Value {
        self.0.lock().unwrap().objects[&application_path(namespace, name)].clone()
    }

    pub(super) fn writes(&self) -> Vec<String> {
        self.0.lock().unwrap().writes.clone()
    }
}

fn application_path(namespace: &str, name: &str) -> String {
    format!("/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications/{name}")
}

impl State {
    fn answer(&mut self, method: &Method, path: &str, body: Value) -> Option<Value> {
        if method != Method::GET {
            self.writes.push(format!("{method} {path}"));
        }
        match *method {
            Method::POST => Some(self.put(format!("{path}/{}", body["metadata"]["name"].as_str()?), body)),
            Method::PUT => Some(self.put(path.to_owned(), body)),
            Method::PATCH => {
                let mut object = self.objects.get(path)?.clone();
                for operation in body.as_array()? {
                    let value = object.pointer_mut(operation["path"].as_str()?)?;
                    match operation["op"].as_str()? {
                        "test" => assert_eq!(*value, operation["value"]),
                        _ => *value = operation["value"].clone(),
                    }
                }
                Some(self.put(path.to_owned(), object))
            }
            _ if path == "/apis/argoproj.io/v1alpha1" => Some(
                json!({"resources": [{"name": "applications", "kind": "Application", "namespaced": true}]}),
            ),
            _ if path == APPLICATIONS => {
                let items: Vec<_> = self.objects.values().filter(|it| it["kind"] == "Application").collect();
                Some(json!({"metadata": {"resourceVersion": self.version.to_string()}, "items": items}))
            }
            _ => self.objects.get(path).cloned(),
        }
    }

    fn put(&mut self, path: String, mut object: Value) -> Value {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        self.objects.insert(path, object.clone());
        object
    }
}
