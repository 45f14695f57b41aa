//! One edit of the configuration file: which ones answer a denial, and what each does to the settings.

use std::fmt;

use anyhow::{Context, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use crate::config::{AgentName, Config, Settings, from_yaml};
use crate::policy::{Access, Action, Denial, Destination, Mode, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Add,
    Remove,
    Set,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Change {
    pub edit: Edit,
    /// Its key in the file: `agents.worker.allow`.
    pub setting: String,
    /// As YAML.
    pub value: String,
    /// The list that the agent has inherited so far. Its own replaces that, so it must start as a copy.
    pub starts_from: Option<String>,
    /// What else the change opens.
    pub also: Option<String>,
}

impl Change {
    /// The changes that could lift `denial`, the narrowest first.
    pub(super) fn candidates(
        config: &Config,
        agent: &AgentName,
        denial: &Denial,
        access: &Access,
    ) -> Vec<Self> {
        let settings = &config.settings;
        let own = |edit, key: &str, value: &str| Self {
            starts_from: inherits(settings, agent, key).then(|| format!("defaults.{key}")),
            ..Self::new(edit, format!("agents.{agent}.{key}"), value)
        };
        let for_all = |setting: &str, value: &str| {
            Self::new(Edit::Remove, setting.to_owned(), value).also("this holds for every agent")
        };
        let (action, repo) = (access.action.name(), access.repo.as_ref().map_or("", |repo| repo.as_str()));
        match (denial.rule.unwrap_or_default(), &access.subject) {
            ("repos", _) if access.action.mode() == Some(Mode::Read) => {
                vec![own(Edit::Add, "read_repos", &scalar(repo))]
            }
            ("repos" | "read_repos", _) => vec![
                own(Edit::Add, "repos", &scalar(repo)).also("all of the agent's actions then apply there"),
                own(Edit::Remove, "read_repos", &scalar(repo)),
            ],
            ("mode" | "allow", _) => {
                vec![own(Edit::Add, "allow", action).also("in all of the agent's `repos`")]
            }
            ("deny", _) => vec![own(Edit::Remove, "deny", action), for_all("defaults.deny", action)],
            ("protected_branches", _) => vec![
                own(Edit::Add, "allow", Action::RefProtected.name())
                    .also("the agent can then move any protected branch in its `branches`, unreviewed"),
                own(Edit::Remove, "deny", Action::RefProtected.name()),
                for_all("defaults.deny", Action::RefProtected.name()),
            ],
            ("protected_paths", _) => vec![
                own(Edit::Add, "allow", Action::WorkflowWrite.name())
                    .also("the agent can then change every file in `protected_paths`"),
                own(Edit::Remove, "deny", Action::WorkflowWrite.name()),
                for_all("defaults.deny", Action::WorkflowWrite.name()),
            ],
            ("branches", Some(Subject::Ref(change))) => {
                let mut add =
                    own(Edit::Add, "branches", &scalar(&literal(change.branch().unwrap_or_default())));
                if add.starts_from.is_none() && own_branches_are_unset(settings, agent) {
                    add.starts_from =
                        config.policy.agents.get(&agent.to_string()).map(|agent| agent.branches.to_string());
                }
                vec![add]
            }
            ("protected_labels", Some(Subject::Label(label))) => {
                let protects = |listed: &&String| {
                    let only = crate::policy::Policy {
                        protected_labels: vec![(*listed).clone()],
                        ..Default::default()
                    };
                    only.protects_label(label)
                };
                let listed = settings.protected_labels.iter().filter(protects);
                listed.map(|listed| for_all("protected_labels", &scalar(listed))).collect()
            }
            ("hosts", Some(Subject::Host(host))) => vec![own(Edit::Add, "hosts", &host_entry(host))],
            ("require_plan", _) => vec![
                own(Edit::Set, "require_plan", "false")
                    .also("the agent then writes without any approved plan"),
            ],
            _ => Vec::new(),
        }
    }

    fn new(edit: Edit, setting: String, value: &str) -> Self {
        Self { edit, setting, value: value.to_owned(), starts_from: None, also: None }
    }

    fn also(self, opens: &str) -> Self {
        Self { also: Some(opens.to_owned()), ..self }
    }

    /// Reads `value` as the file would, so that what is checked is what is shown.
    pub(super) fn apply(
        &self,
        config: &Config,
        agent: &AgentName,
        settings: &mut Settings,
    ) -> anyhow::Result<()> {
        let Settings { agents, defaults, protected_labels, .. } = settings;
        let own = agents.get_mut(agent).context("no such agent")?;
        match self.setting.strip_prefix(&format!("agents.{agent}.")).unwrap_or(&self.setting) {
            "protected_labels" => self.edit_list(protected_labels),
            "defaults.deny" => self.edit_list(&mut defaults.deny),
            "deny" => self.edit_list(&mut own.deny),
            "repos" => self.edit_list(inherited(&mut own.repos, &defaults.repos)),
            "read_repos" => self.edit_list(inherited(&mut own.read_repos, &defaults.read_repos)),
            "allow" => self.edit_list(inherited(&mut own.allow, &defaults.allow)),
            "hosts" => self.edit_list(inherited(&mut own.hosts, &defaults.hosts)),
            "branches" => {
                let in_force = config.policy.agents.get(&agent.to_string());
                self.edit_list(inherited(
                    &mut own.branches,
                    &in_force.map(|agent| agent.branches.listed().to_vec()),
                ))
            }
            "require_plan" => from_yaml(&self.value).map(|value| own.require_plan = Some(value)),
            other => bail!("`{other}` is not a setting that can be changed"),
        }
    }

    fn edit_list<T: Serialize + DeserializeOwned>(&self, list: &mut Vec<T>) -> anyhow::Result<()> {
        let item: T = from_yaml(&self.value)?;
        if self.edit == Edit::Remove {
            let unwanted = serde_json::to_value(&item)?;
            list.retain(|listed| serde_json::to_value(listed).is_ok_and(|listed| listed != unwanted));
        } else {
            list.push(item);
        }
        Ok(())
    }
}

fn inherited<'a, T: Clone>(own: &'a mut Option<Vec<T>>, default: &Option<Vec<T>>) -> &'a mut Vec<T> {
    own.get_or_insert_with(|| default.clone().unwrap_or_default())
}

fn inherits(settings: &Settings, agent: &AgentName, key: &str) -> bool {
    let has_list = |section| {
        serde_json::to_value(section).is_ok_and(|keys| keys.get(key).is_some_and(|value| value.is_array()))
    };
    has_list(&settings.defaults) && !settings.agents.get(agent).is_some_and(has_list)
}

fn own_branches_are_unset(settings: &Settings, agent: &AgentName) -> bool {
    settings.agents.get(agent).is_some_and(|own| own.branches.is_none())
}

/// An entry of `hosts` for this request and no other.
fn host_entry(asked: &Destination) -> String {
    let Destination { name, port, .. } = asked;
    let host = scalar(&if matches!(port, 443 | 80) { name.clone() } else { format!("{name}:{port}") });
    let Some(method) = &asked.method else { return host };
    let paths = asked.path.as_deref().map(|path| {
        // A closing slash alone would stand for everything below.
        let end = if path.ends_with('/') && path != "/" { "{,}" } else { "" };
        format!(", paths: [{}]", scalar(&(literal(path) + end)))
    });
    format!("{{host: {host}, methods: [{}]{}}}", scalar(method), paths.unwrap_or_default())
}

/// The glob that matches only `name`.
fn literal(name: &str) -> String {
    name.chars().flat_map(|c| "*?[]{}\\!".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Quoted, unless it is plainly a word. JSON's strings are YAML's too.
fn scalar(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && from_yaml::<serde_json::Value>(text).is_ok_and(|read| read == text);
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

/// "add pr.merge to agents.worker.allow".
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setting, value, .. } = self;
        match self.edit {
            Edit::Add => write!(f, "add {value} to {setting}")?,
            Edit::Remove => write!(f, "remove {value} from {setting}")?,
            Edit::Set => write!(f, "set {setting} to {value}")?,
        }
        self.starts_from.as_ref().map_or(Ok(()), |list| write!(f, ", starting from a copy of {list}"))
    }
}
