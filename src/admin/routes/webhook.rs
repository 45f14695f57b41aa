//! GitHub's deliveries, which bring a plan label sooner than polling does.

use axum::Json;
use axum::extract::Request;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::Plane;
use crate::admin::body;
use crate::admin::problem::{Answer, Problem};
use crate::governor::{Error, GitHubIssue, Label, web};
use crate::plans::EpicId;
use crate::policy::RepoName;

/// An issue's text is at most 65,536 characters.
const MAX_BYTES: usize = 2 << 20;

#[derive(Deserialize)]
struct Delivery {
    action: String,
    issue: GitHubIssue,
    label: Option<Label>,
    repository: Repository,
    sender: Sender,
}

#[derive(Deserialize)]
struct Repository {
    full_name: RepoName,
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Serialize, ToSchema)]
pub struct Receipt {
    /// Null where the delivery asks for no plan.
    #[schema(value_type = Option<i64>)]
    epic: Option<EpicId>,
}

/// Receive a webhook from GitHub
///
/// It takes no token: `X-Hub-Signature-256` must sign the body with `planning.webhook_secret`.
#[utoipa::path(post, path = "/v1/webhooks/github", tag = "service", operation_id = "github_webhook",
    request_body = Object, responses((status = OK, description = "What came of it", body = Receipt)))]
pub async fn receive(control: Plane, request: Request) -> Answer<Receipt> {
    let refusal = |why| Problem::new(StatusCode::UNAUTHORIZED, why);
    let config = control.appliance.config();
    let source = config.settings.planning.webhook_secret.as_ref();
    let source = source.ok_or_else(|| refusal("no delivery is taken without `planning.webhook_secret`"))?;
    let secret = config.secret(source).map_err(|error| {
        tracing::warn!("planning.webhook_secret: {error:#}");
        Problem::from(Error::Fault(anyhow::anyhow!("the webhook's secret cannot be read")))
    })?;
    let headers = request.headers().clone();
    let header = |name: &str| headers.get(name).map_or(&b""[..], |value| value.as_bytes());
    let signed = body::bytes(request, MAX_BYTES).await?;
    if !bool::from(web::signature(&secret, &signed).as_bytes().ct_eq(header("x-hub-signature-256"))) {
        return Err(refusal("X-Hub-Signature-256 does not sign this body with `planning.webhook_secret`"));
    }
    if header("x-github-event") != b"issues" {
        return Ok(Json(Receipt { epic: None }));
    }
    // A form is GitHub's default content type for a new webhook.
    let form = signed.starts_with(b"payload=").then(|| form_urlencoded::parse(&signed).next()).flatten();
    let delivery: Delivery = body::parse(form.as_ref().map_or(&signed, |(_, json)| json.as_bytes()))?;
    // Only whoever added a plan label asked for a plan.
    if delivery.action != "labeled" || !delivery.label.is_some_and(|label| label.asks_for_plan()) {
        return Ok(Json(Receipt { epic: None }));
    }
    let (repo, sender) = (&delivery.repository.full_name, Some(delivery.sender.login.as_str()));
    Ok(Json(Receipt {
        epic: control.plan_if_labelled(repo, delivery.issue, sender).await?.map(|epic| epic.id),
    }))
}
