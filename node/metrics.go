package node

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
	"github.com/mrnode/mrnode/node/server"
)

// metrics are this process's own, and those of every member by the label "node".
type metrics struct {
	registry     *prometheus.Registry
	httpRequests *prometheus.CounterVec
}

// startMetrics comes before the node serves clients.
func (n *Node) startMetrics() {
	n.metrics = metrics{prometheus.NewRegistry(), prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "mrnode_http_requests_total", Help: "HTTP requests to this node."}, []string{"door", "code"})}
	calls := prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "mrnode_client_requests_total", Help: "Requests of clients that this node has admitted."}, []string{"method"})
	guard := n.clients.Guard
	n.clients.Guard = func(ctx context.Context, method string) (context.Context, error) {
		ctx, err := guard(ctx, method)
		if err == nil {
			calls.WithLabelValues(method).Inc()
		}
		return ctx, err
	}
	n.metrics.registry.MustRegister(n.metrics.httpRequests, calls, clusterCollector{n.server},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

func (m metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m metrics) counted(door string, handler http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.httpRequests.MustCurryWith(prometheus.Labels{"door": door}), handler)
}

// clusterCollector asks at each scrape, so an unwatched cluster pays nothing.
type clusterCollector struct{ *server.Server }

// Describe sends nothing, which tells the registry that the series come and go.
func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

func (c clusterCollector) Collect(out chan<- prometheus.Metric) {
	overview, _ := c.Overview(context.Background(), rpc.Empty{}) // what does not answer is left out
	led := 0
	for _, shard := range overview.Shards {
		if shard.Leader != "" {
			led++
		}
	}
	out <- prometheus.MustNewConstMetric(
		prometheus.NewDesc("mrnode_catalog_shards_led", "Shards of the catalog that have a leader, of 16.", nil, nil), prometheus.GaugeValue, float64(led))
	for _, node := range overview.Nodes {
		collectNode(out, node)
	}
}

func collectNode(out chan<- prometheus.Metric, node api.NodeDetail) {
	send := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("mrnode_"+name, help, []string{"node"}, nil), kind, value, node.Name)
	}
	const gauge, counter, upHelp = prometheus.GaugeValue, prometheus.CounterValue, "Whether the member answers."
	activity := node.Activity
	if activity == nil {
		send(gauge, "node_up", upHelp, 0)
		return
	}
	send(gauge, "node_up", upHelp, 1)
	send(gauge, "node_load", "Load average per core.", node.Load)
	send(gauge, "node_capacity_bytes", "Size of the data disks.", float64(node.CapacityBytes))
	send(gauge, "node_free_bytes", "Room for more blocks.", float64(node.FreeBytes))
	send(gauge, "node_slots", "Tasks that can run at once.", float64(node.Slots))
	send(gauge, "node_busy_slots", "Slots in use.", float64(activity.BusySlots))
	send(gauge, "node_jobs_led", "Jobs whose leader this node is.", float64(activity.JobsLed))
	send(gauge, "repair_lacking_blocks", "Blocks on this node that need more copies, or better placed ones.", float64(activity.LackingBlocks))
	send(gauge, "repair_lacking_bytes", "Size of those blocks.", float64(activity.LackingBytes))
	send(counter, "repair_copied_blocks_total", "Copies that this node has had made.", float64(activity.CopiedBlocks))
	send(counter, "repair_copied_bytes_total", "Size of those copies.", float64(activity.CopiedBytes))
}
