//! What gates ask of the present: the watched objects, and the streaks in the history.

use jiff::Timestamp;
use tagwright::{Facts, Need, Provider};

use super::Leader;

impl Provider for Leader {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        for need in needs {
            match need {
                Need::Resources(name) => {
                    let objects = self.store.named(&name.namespace, &name.name);
                    facts.set_resources(name, Ok(objects.iter().map(|it| it.json().to_owned()).collect()));
                }
                Need::Streaks(seen) => {
                    facts.set_streaks(seen, Ok(self.records().history.observe(seen, Timestamp::now())))
                }
                _ => {}
            }
        }
    }
}
