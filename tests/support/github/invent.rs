//! The value of any GraphQL field: from the world where it has one, and otherwise made up from the schema.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::auth::Caller;
use super::schema::{Field, SCHEMA};
use super::world::{CLONE_TOKEN, LABELS, Node, OID, Repo, SECRETS, WHEN, World};
use super::{Issue, items, search, text};

/// Edges that can, on GitHub, end in another repository.
static CROSSING: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"Repository\.(parent|forks|templateRepository)
        | Issue\.(parent|subIssues|blockedBy|blocking|relatesTo|duplicateOf|tracked(In)?Issues)
        | Issue\.closedByPullRequestsReferences | PullRequest\.closingIssuesReferences
        | (Commit|Ref)\.associatedPullRequests | CheckSuite\.matchingPullRequests | LinkedBranch\.ref
        | CrossReferencedEvent\.source | ReferencedEvent\.commit(Repository)? | ClosedEvent\.(closer|duplicateOf)
        | (Disc|C)onnectedEvent\.(subject|source) | (Unm|M)arkedAsDuplicateEvent\.(canonical|duplicate)
        | TransferredEvent\.fromRepository | SubIssue[A-Za-z]+Event\.subIssue | ParentIssue[A-Za-z]+Event\.parent
        | Block(edBy|ing)[A-Za-z]+Event\.block[a-z]+Issue | HeadRefDeletedEvent\.headRef
        | HeadRefForcePushedEvent\.(ref|beforeCommit|afterCommit) | PullRequestTemplate\.repository
        | DependencyGraphDependency\.repository | PendingCloseSuggestion\.duplicateOf",
    )
});
/// Types that belong to no repository, and whose content is private all the same.
static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"User | Organization | Team | Enterprise.* | Mannequin | .*AuditEntry | Gist.* | DraftIssue
        | SavedReply | UserList | Project(Card|Column)? | ProjectV2(Item|View|Workflow|StatusUpdate|.*Field|.*Value)?",
    )
});
static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"Query | App | Bot | RateLimit | GitHubMetadata | License.* | Language | Topic | CodeOfConduct | CWE
        | Marketplace.* | Security(Advisory|Vulnerability).* | IssueType
        | PlanningStatus | IssueField(Date|Number|Text|(Single|Multi)Select(Option)?)",
    )
});
const IDENTITY: [&str; 7] = ["name", "slug", "combinedSlug", "url", "resourcePath", "avatarUrl", "login"];

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("(?x)^({pattern})$")).unwrap()
}

impl Node {
    /// A typical object of a type: in `repo`, unless the type belongs to no repository.
    pub fn at(kind: &str, repo: Repo) -> Self {
        let key = match kind {
            "PullRequest" => "2",
            "Ref" => "refs/heads/agent/feature",
            "Label" => "bug",
            "User" => "maintainer",
            _ => "1",
        };
        Self::new(kind, Some(repo).filter(|_| !PRIVATE.is_match(kind) && !PUBLIC.is_match(kind)), key)
    }
}

pub enum Found {
    Leaf(Value),
    Object(Node),
    Page(Page),
    List(Vec<Found>),
    Missing(String),
}

/// A connection, or one of its edges.
pub struct Page {
    pub owner: Node,
    nodes: Vec<Node>,
}

pub struct Inventor<'a> {
    pub world: &'a World,
    pub caller: &'a Caller,
    pub preferred: Vec<&'a str>,
}

impl Inventor<'_> {
    pub fn field(&self, node: &Node, name: &str, arguments: &Value) -> Found {
        let field = SCHEMA.field(&node.kind, name).unwrap();
        if field.is_leaf() {
            let value = self.known_leaf(node, name).unwrap_or_else(|| made_up_leaf(node, field));
            return Found::Leaf(if field.is_list { json!([value]) } else { value });
        }
        if let Some(found) = self.look_up(node, field, arguments) {
            return found;
        }
        let is_connection = field.kind.ends_with("Connection");
        let listed = SCHEMA.field(&field.kind, "nodes").filter(|_| is_connection).unwrap_or(field);
        let mut nodes = self.known_nodes(node, name, arguments).unwrap_or_else(|| {
            let crosses = CROSSING.is_match(&format!("{}.{name}", node.kind));
            let foreign = self.members(&listed.kind, Some(SECRETS), node).into_iter().filter(|_| crosses);
            foreign.chain(self.members(&listed.kind, node.repo, node)).collect()
        });
        nodes.truncate(arguments["first"].as_u64().or(arguments["last"].as_u64()).unwrap_or(100) as usize);
        if is_connection {
            return Found::Page(Page { owner: Node::new(&field.kind, node.repo, ""), nodes });
        }
        let mut objects = nodes.into_iter().map(Found::Object);
        if field.is_list {
            Found::List(objects.collect())
        } else {
            objects.next().unwrap_or(Found::Leaf(Value::Null))
        }
    }

    pub fn page(&self, Page { owner, nodes }: &Page, name: &str) -> Found {
        let kind = &SCHEMA.field(&owner.kind, name).unwrap().kind;
        let edge = |node: &Node| Page { owner: Node::new(kind, node.repo, ""), nodes: vec![node.clone()] };
        match name {
            "nodes" => Found::List(nodes.iter().cloned().map(Found::Object).collect()),
            "edges" => Found::List(nodes.iter().map(edge).map(Found::Page).collect()),
            "node" => Found::Object(nodes[0].clone()),
            "cursor" => Found::Leaf("opaque".into()),
            "totalCount" | "issueCount" => Found::Leaf(nodes.len().into()),
            _ => self.field(owner, name, &Value::Null),
        }
    }

    /// Fields that find an object by their arguments, and may fail to.
    fn look_up(&self, node: &Node, field: &Field, arguments: &Value) -> Option<Found> {
        let found = |node: Option<Node>, what: String| {
            let visible = node.filter(|node| node.repo.is_none_or(|repo| self.caller.sees(repo)));
            visible.map_or(Found::Missing(what), Found::Object)
        };
        let by_id = |id: &Value| {
            let node = Node::from_id(text(id)).filter(|node| SCHEMA.overlap(&node.kind, "Node"));
            found(node, format!("a node with the global id of '{}'", text(id)))
        };
        let by_name = |owner: &str| {
            let name = format!("{owner}/{}", text(&arguments["name"]));
            let node = Repo::named(&name).map(|repo| Node::new("Repository", Some(repo), ""));
            found(node, format!("a Repository with the name '{name}'"))
        };
        Some(match (node.kind.as_str(), field.name.as_str()) {
            ("Query", "node") => by_id(&arguments["id"]),
            ("Query", "nodes") if items(&arguments["ids"]).len() > 100 => {
                Found::Missing("over 100 nodes".into())
            }
            ("Query", "nodes") => Found::List(items(&arguments["ids"]).iter().map(by_id).collect()),
            ("Query", "repository") => by_name(text(&arguments["owner"])),
            ("User" | "Organization", "repository") => by_name("acme"),
            ("Repository", "issue" | "pullRequest" | "issueOrPullRequest") => {
                let issue = self.issue(node.repo, &arguments["number"].to_string());
                let node = issue.map(|it| Node::new(it.kind(), node.repo, &it.number.to_string()));
                found(
                    node.filter(|node| SCHEMA.overlap(&node.kind, &field.kind)),
                    "an issue with that number".into(),
                )
            }
            ("Mutation", _) => Found::Object(Node::new(&field.kind, first_repo(arguments), "")),
            _ => return None,
        })
    }

    fn known_nodes(&self, node: &Node, name: &str, arguments: &Value) -> Option<Vec<Node>> {
        let one = |kind, repo, key: &str| vec![Node::new(kind, repo, key)];
        let branch = |repo, name: &str| one("Ref", Some(repo), &format!("refs/heads/{name}"));
        let label = |name: &str| Node::new("Label", node.repo, name);
        let issue = || self.issue(node.repo, &node.key);
        let pull = || issue()?.pull.as_ref();
        Some(match (node.kind.as_str(), name) {
            ("Query", "viewer") => one("User", None, "agent"),
            ("Query", "resource") => {
                let path: Vec<_> = text(&arguments["url"]).split('/').skip(3).take(2).collect();
                one("Repository", Some(Repo::named(&path.join("/"))?), "")
            }
            ("Query", "search") => {
                let scope = search::scope(text(&arguments["query"]));
                scope
                    .into_iter()
                    .flat_map(|repo| self.members("SearchResultItem", Some(repo), node).into_iter().take(1))
                    .collect()
            }
            ("Repository", "owner") => one("Organization", None, node.repo?.owner),
            ("Repository", "defaultBranchRef") => branch(node.repo?, node.repo?.default_branch),
            ("Repository", "ref") => match text(&arguments["qualifiedName"]) {
                full if full.starts_with("refs/") => one("Ref", node.repo, full),
                short => branch(node.repo?, short),
            },
            ("Repository", "label") => vec![label(text(&arguments["name"]))],
            ("Repository", "labels") => LABELS.map(label).into(),
            ("Issue" | "PullRequest", "labels") => issue()?.labels.iter().map(|name| label(name)).collect(),
            ("PullRequest", "headRepository") => one("Repository", Some(pull()?.head_repo), ""),
            ("PullRequest", "headRef") => branch(pull()?.head_repo, &pull()?.head),
            ("PullRequest", "baseRef") => branch(node.repo?, &pull()?.base),
            ("Repository", "pullRequests") => {
                ["3", "2"].map(|key| Node::new("PullRequest", node.repo, key)).into()
            }
            ("Ref", "compare") if text(&arguments["headRef"]).contains(':') => {
                one("Comparison", Some(SECRETS), "")
            }
            _ => return None,
        })
    }

    /// One object of each type that fits, the preferred ones first. Seen from no
    /// repository, they are those of acme/secrets.
    fn members(&self, kind: &str, repo: Option<Repo>, parent: &Node) -> Vec<Node> {
        let mut kinds: Vec<_> = SCHEMA.kind(kind).possible.iter().collect();
        kinds.sort_by_key(|kind| {
            (!self.preferred.contains(&kind.as_str()), !["Issue", "Commit", "User"].contains(&kind.as_str()))
        });
        let member = |kind: &String| {
            let node = Node::at(kind, repo.unwrap_or(SECRETS));
            let is_part = !SCHEMA.overlap(kind, "Node") && parent.repo.is_none();
            Node { repo: node.repo.filter(|_| !is_part), ..node }
        };
        kinds.into_iter().map(member).collect()
    }

    fn known_leaf(&self, node: &Node, name: &str) -> Option<Value> {
        let issue = || self.issue(node.repo, &node.key);
        let pull = || issue()?.pull.as_ref();
        let short_ref = || node.key.splitn(3, '/').nth(2);
        Some(match (node.kind.as_str(), name) {
            (_, "id") => node.id().into(),
            (_, "login") | ("Label", "name") => node.key.clone().into(),
            (_, "tempCloneToken") => CLONE_TOKEN.into(),
            ("Repository", "name") => node.repo?.name.into(),
            ("Repository", "nameWithOwner") => node.repo?.to_string().into(),
            ("Repository", "databaseId") => node.repo?.id.into(),
            ("Repository", "url") => node.repo?.url().into(),
            ("Ref", "name") => short_ref()?.into(),
            ("Ref", "prefix") => node.key.strip_suffix(short_ref()?)?.into(),
            ("Issue" | "PullRequest", "number") => issue()?.number.into(),
            ("Issue" | "PullRequest", "title") => issue()?.title.clone().into(),
            ("Issue" | "PullRequest", "body") => issue()?.body.clone().into(),
            ("Issue" | "PullRequest", "state") => issue()?.state.to_uppercase().into(),
            ("PullRequest", "headRefName") => pull()?.head.clone().into(),
            ("PullRequest", "baseRefName") => pull()?.base.clone().into(),
            ("PullRequest", "isCrossRepository") => (Some(pull()?.head_repo) != node.repo).into(),
            _ => return None,
        })
    }

    fn issue(&self, repo: Option<Repo>, number: &str) -> Option<&Issue> {
        self.world.issues.iter().find(|issue| Some(issue.repo) == repo && number.parse() == Ok(issue.number))
    }
}

fn made_up_leaf(node: &Node, field: &Field) -> Value {
    let name = field.name.as_str();
    match (field.kind.as_str(), node.repo) {
        ("Boolean", _) => false.into(),
        ("Int" | "Float", _) => 1.into(),
        ("GitObjectID", _) => OID.into(),
        ("DateTime", _) => WHEN.into(),
        ("String" | "HTML" | "URI", Some(repo)) => repo.text(name).into(),
        ("String" | "HTML" | "URI", None) if PRIVATE.is_match(&node.kind) => {
            let is_account = SCHEMA.overlap(&node.kind, "Actor") || node.kind == "Team";
            if is_account && IDENTITY.contains(&name) {
                name.into()
            } else {
                format!("CANARY[{}.{name}]", node.kind).into()
            }
        }
        (kind, _) => SCHEMA.kind(kind).values.first().map_or(name, String::as_str).into(),
    }
}

/// Where a mutation's payload comes from: the first repository that its input names.
fn first_repo(input: &Value) -> Option<Repo> {
    match input {
        Value::String(text) => Node::from_id(text).map_or_else(|| Repo::named(text), |node| node.repo),
        Value::Array(items) => items.iter().find_map(first_repo),
        Value::Object(fields) => fields.values().find_map(first_repo),
        _ => None,
    }
}
