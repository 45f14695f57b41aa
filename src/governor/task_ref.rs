//! A task's name in the agent API.

use std::fmt;
use std::str::FromStr;

use crate::plans::{EpicId, TaskId};

/// How an agent names a task: `t1`, or where several epics have a `t1`, `7~t1`.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskRef {
    pub epic: Option<EpicId>,
    pub task: TaskId,
}

impl FromStr for TaskRef {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        match typed.split_once('~').and_then(|(epic, task)| Some((epic.parse().ok()?, task))) {
            Some((epic, task)) => Ok(Self { epic: Some(epic), task: task.parse()? }),
            None => Ok(Self { epic: None, task: typed.parse()? }),
        }
    }
}

crate::text::deserialize_by_parsing!(TaskRef);

impl fmt::Display for TaskRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.epic.map_or(Ok(()), |epic| write!(f, "{epic}~"))?;
        self.task.fmt(f)
    }
}
