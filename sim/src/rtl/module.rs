//! An instance of RTL behind the ports of a stock module.

use super::Library;
use super::library::Verilated;
use crate::cluster::Replacements;
use railcast_hw::crossbar::Crossbar;
use railcast_hw::monitor::{Monitors, Violation};
use railcast_hw::node::adapter::host_interface::HostInterface;
use railcast_hw::node::adapter::net_interface::NetInterface;
use railcast_hw::node::adapter::rx_control::RxControl;
use railcast_hw::node::adapter::tx_control::TxControl;
use railcast_hw::node::io_adapter::IoAdapter;
use railcast_hw::node::system_controller::SystemController;
use railcast_hw::signal::{Lend, Load, Signals};
use railcast_hw::{Config, Cycle, Module, Site, with_width};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;

/// Puts the RTL of `library` at `site`, which is neither a CPU nor a memory.
pub(crate) fn fit(
    config: &Config,
    parts: &mut Replacements,
    site: Site,
    scope: &str,
    library: Arc<Library>,
) {
    let scope = CString::new(scope).unwrap_or_default();
    macro_rules! fit {
        ($stock:ty) => {
            parts.add(site, move |stock: $stock| Rtl::new(stock, &scope, library.clone()))
        };
    }
    with_width!(config, W => match site.name {
        "host_interface" => fit!(HostInterface<W>),
        "tx_control" => fit!(TxControl<W>),
        "net_interface" => fit!(NetInterface<W>),
        "rx_control" => fit!(RxControl<W>),
        "crossbar" | "leaf" => fit!(Crossbar<W>),
        "system_controller" => fit!(SystemController),
        "io_adapter" => fit!(IoAdapter),
        name => unreachable!("`{name}` cannot be replaced"),
    })
}

/// Once it has failed, it takes no more edges and all its outputs are low.
struct Rtl<M, Held> {
    /// It is never clocked, and only gives the straps.
    stock: M,
    instance: Verilated,
    /// The words of all ports.
    sample: Vec<u64>,
    outputs: Held,
    monitors: Monitors,
    failure: OnceCell<(Cycle, String)>,
}

impl<M: Module + 'static, Held: Default + 'static> Rtl<M, Held>
where
    for<'a> M::Out<'a>: Lend<'a, Held = Held>,
{
    fn new(stock: M, scope: &CStr, library: Arc<Library>) -> Self {
        let mut straps = Vec::new();
        stock.straps().sample(&mut straps);
        let sample = [vec![0; library.inputs - straps.len()], straps].concat();
        let parameters = HashMap::<_, _>::from_iter(stock.parameters());
        let down = parameters.get("UPLINKS").map_or(u64::MAX, |up| parameters["PORTS"] - up);
        let credits =
            |port| parameters.get(if (port as u64) < down { "CREDITS" } else { "DEPTH" }).copied();
        let monitors = Monitors::of_outputs(&library.ports, &credits);
        let (instance, outputs) = (Verilated::new(library), Held::default());
        let mut own = Self { stock, instance, sample, outputs, monitors, failure: OnceCell::new() };
        let reset = own.instance.reset(scope, &own.sample);
        own.settle(0, reset);
        own
    }

    fn edge(&mut self, now: Cycle, inputs: &M::In<'_>) -> Result<(), String> {
        self.sample.clear();
        inputs.sample(&mut self.sample);
        self.stock.straps().sample(&mut self.sample);
        let inputs = self.sample.len();
        self.sample.extend(&self.instance.outputs);
        let broken = |Violation { rule, signals, .. }| format!("breaks rule {rule} on {signals}*");
        self.monitors.check(now, &self.sample).map_err(broken)?;
        self.instance.clock(now, &self.sample[..inputs])
    }

    /// Takes the outputs that edge `now` has left.
    fn settle(&mut self, now: Cycle, edge: Result<(), String>) {
        if let Err(failure) = edge {
            self.failure = (now, failure).into();
            self.instance.outputs.fill(0);
        }
        <M::Out<'_>>::load(&mut self.outputs, &mut &self.instance.outputs[..]);
    }
}

impl<M: Module + 'static, Held: Default + 'static> Module for Rtl<M, Held>
where
    for<'a> M::Out<'a>: Lend<'a, Held = Held>,
{
    type In<'a> = M::In<'a>;
    type Out<'a> = M::Out<'a>;

    fn outputs(&self) -> M::Out<'_> {
        Lend::lend(&self.outputs)
    }

    fn clock(&mut self, now: Cycle, inputs: M::In<'_>) {
        if self.failure.get().is_none() {
            let edge = self.edge(now, &inputs);
            self.settle(now, edge);
        }
    }

    fn straps(&self) -> impl Signals {
        self.stock.straps()
    }

    fn update_straps(&mut self, now: Cycle) {
        self.stock.update_straps(now);
    }

    fn finish(&self, end: Cycle) {
        if let Some(Err(failure)) = self.failure.get().is_none().then(|| self.instance.finish()) {
            self.failure.get_or_init(|| (end, failure));
        }
    }

    fn failure(&self) -> Option<(Cycle, &str)> {
        self.failure.get().map(|(cycle, why)| (*cycle, why.as_str()))
    }
}
