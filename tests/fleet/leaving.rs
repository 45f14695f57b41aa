//! A replica that is told to stop.

use serde_json::{Value, json};
use sqlx::postgres::PgListener;

use crate::rig::{Fleet, settle};
use crate::support::{Signal, eventually, run};
use crate::{denial, text, write};

#[test]
#[ignore = "needs PostgreSQL: .ci/run postgres"]
fn it_hands_over_the_lead_and_its_last_records_and_its_goodbye_is_its_last_word() {
    let (mut fleet, replicas) = Fleet::start::<2>(json!({}));
    let leader = settle(&replicas);
    let (leaving, staying) = (&replicas[leader], &replicas[1 - leader]);
    let name = text(&leaving.get("/v1/replicas")["replicas"][0]["name"]);
    let url = fleet.database.url.to_string();
    let mut listener = run(async move {
        let mut listener = PgListener::connect(&url).await.unwrap();
        listener.listen("repogate").await.unwrap();
        listener
    });

    let last = denial(write(&leaving.agent("read")), "mode-too-low");
    fleet.processes[leader].signal(Signal::TERM);
    assert!(fleet.processes[leader].wait().success());

    let goodbye = json!({"gone": name});
    let (still_leads, last_word) = run(async move {
        let leads = sqlx::query_scalar("SELECT leader = $1 AND leads_until > clock_timestamp() FROM fleet");
        let still_leads: bool = leads.bind(&name).fetch_one(&mut listener).await.unwrap();
        sqlx::query("NOTIFY repogate").execute(&mut listener).await.unwrap();
        let mut last_word = Value::Null;
        loop {
            match listener.recv().await.unwrap().payload() {
                "" => return (still_leads, last_word),
                said if said.contains(&name) => last_word = said.parse().unwrap(),
                _ => {}
            }
        }
    });
    assert_eq!((still_leads, last_word), (false, goodbye));
    settle(std::slice::from_ref(staying));
    eventually("its last denial", || {
        staying.get(&format!("/v1/audit?id={last}"))["records"].get(0).map(drop)
    });
}
