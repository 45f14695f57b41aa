//! Epics, tasks and the gate as a state machine.
