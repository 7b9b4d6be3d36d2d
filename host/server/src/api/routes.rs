//! The routes of the API, from which its OpenAPI document is generated.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tagwright::{Check, Selection};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{self, Content, HeaderBuilder, Ref, RefOr, ResponseBuilder};
use utoipa::{IntoResponses, OpenApi, PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Api;
use super::messages::{PlanRequest, PlanWithFiles, PolicyList, SelectRequest};
use super::operations::Call;
use crate::http::body::Unread;
use crate::http::reply::{self, PROBLEM_JSON, Problem, ProblemBody};

#[derive(OpenApi)]
#[openapi(info(
    title = "tagwright",
    version = "v1",
    description = "Plans container image updates. The service writes nothing: the caller applies the patches. \
                   An image that is held, refused or failed is part of a 200. Answers may gain fields.",
))]
struct Head;

pub(super) fn router(api: Arc<Api>) -> OpenApiRouter {
    let mut head = Head::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    head.components.get_or_insert_default().add_security_scheme("token", bearer);
    let router = OpenApiRouter::with_openapi(head).routes(routes!(plan)).routes(routes!(check));
    router.routes(routes!(select)).routes(routes!(policies)).with_state(api)
}

/// What would change, what would not, and why
#[utoipa::path(
    post,
    path = "/v1/plan",
    security(("token" = [])),
    request_body(content = PlanRequest, example = repository_example),
    responses((status = 200, description = "The plan", body = PlanWithFiles), Problem),
)]
async fn plan(State(api): State<Arc<Api>>, headers: HeaderMap, body: Unread) -> Result<Response, Problem> {
    let operation = |api: &Api, call: &Call<'_>, body: &[u8]| {
        let answer = call.plan(request(body)?)?;
        answer.plan.updates.iter().for_each(|update| api.count(update));
        reply::json(&answer)
    };
    api.operate(operation, &headers, body).await
}

/// All that can be found without a registry
#[utoipa::path(
    post,
    path = "/v1/check",
    security(("token" = [])),
    request_body(content = PlanRequest, example = object_example),
    responses((status = 200, description = "The findings", body = Check), Problem),
)]
async fn check(State(api): State<Arc<Api>>, headers: HeaderMap, body: Unread) -> Result<Response, Problem> {
    api.operate(|_, call, body| reply::json(&call.check(request(body)?)?), &headers, body).await
}

/// The best tag of one image
#[utoipa::path(
    post,
    path = "/v1/select",
    security(("token" = [])),
    request_body(content = SelectRequest, example = select_example),
    responses((status = 200, description = "The choice", body = Selection), Problem),
)]
async fn select(State(api): State<Arc<Api>>, headers: HeaderMap, body: Unread) -> Result<Response, Problem> {
    let operation = |api: &Api, call: &Call<'_>, body: &[u8]| {
        let selection = call.select(request(body)?)?;
        api.count(&selection.update);
        reply::json(&selection)
    };
    api.operate(operation, &headers, body).await
}

/// The strategies and writers that the caller may use
#[utoipa::path(
    get,
    path = "/v1/policies",
    security(("token" = [])),
    responses((status = 200, description = "The policies, by name", body = PolicyList), Problem),
)]
async fn policies(
    State(api): State<Arc<Api>>,
    headers: HeaderMap,
    body: Unread,
) -> Result<Response, Problem> {
    api.operate(|_, call, _| reply::json(&call.policies()), &headers, body).await
}

fn request<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    // serde would also take a list, as the fields in order.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Problem::malformed("the body must be a JSON object"));
    }
    serde_json::from_slice(body).map_err(|error| Problem::malformed(error.to_string()))
}

impl IntoResponses for Problem {
    fn responses() -> BTreeMap<String, RefOr<openapi::Response>> {
        let problem = |description| {
            let body = Content::new(Some(Ref::from_schema_name(ProblemBody::name())));
            ResponseBuilder::new().description(description).content(PROBLEM_JSON, body)
        };
        let seconds = HeaderBuilder::new().schema(u32::schema()).description(Some("Seconds")).build();
        let busy = ("429", problem("Too many requests are under way").header("Retry-After", seconds));
        let others = [
            ("400", "The body does not have the request's shape"),
            ("401", "The token is missing or unknown"),
            ("403", "The caller may not use the service"),
            ("408", "The body did not arrive in time"),
            ("413", "The body is too large"),
            ("422", "Something in the body cannot be read"),
            ("500", "The service's log has the cause"),
        ]
        .map(|(status, meaning)| (status, problem(meaning)));
        others.into_iter().chain([busy]).map(|(status, it)| (status.to_owned(), it.build().into())).collect()
    }
}

const IMAGE: &str = "registry.example/shop/api";

fn example_tags() -> Value {
    json!({IMAGE: ["1.0.0", "1.2.0", "2.0.0"]})
}

fn select_example() -> Value {
    json!({"image": format!("{IMAGE}:1.x"), "current": "1.0.0", "explain": true, "tags": example_tags()})
}

fn object_example() -> Value {
    let images = format!("api={IMAGE}:1.x, web=registry.example/shop/web");
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "api", "annotations": {"tagwright.dev/image-list": images}},
        "spec": {"containers": [{"name": "api", "image": format!("{IMAGE}:1.0.0")}]},
    });
    json!({"explain": true, "mergePatches": true, "tags": example_tags(), "documents": [pod]})
}

fn repository_example() -> Value {
    const URL: &str = "https://git.example/ops/env.git";
    let annotations = json!({
        "tagwright.dev/image-list": format!("api={IMAGE}:1.x"),
        "tagwright.dev/write-back-method": "git",
        "tagwright.dev/write-back-target": "origin",
    });
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop", "annotations": annotations},
        "spec": {"source": {"repoURL": URL, "path": "shop"}},
    });
    let files = json!({
        "shop/kustomization.yaml": format!("resources: [pod.yaml]\nimages:\n  - {{name: {IMAGE}, newTag: 1.0.0}}\n"),
        "shop/pod.yaml": format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: api}}\nspec:\n  containers: [{{name: api, image: {IMAGE}}}]\n"),
    });
    json!({"explain": true, "tags": example_tags(), "files": {URL: files}, "complete": {URL: ["shop"]}, "documents": [application]})
}
