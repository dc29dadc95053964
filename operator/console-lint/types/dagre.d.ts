// The part of static/vendor/dagre (@dagrejs/dagre 3.1.5) that the console uses.

declare module "dagre" {
  export class Graph {
    setGraph(options: { rankdir: "LR" | "TB"; nodesep: number; edgesep: number; ranksep: number }): void;
    setNode(id: string, size: { width: number; height: number }): void;
    setEdge(from: string, to: string, label: { width?: number; height?: number; labelpos?: "c" }): void;
    graph(): { width: number; height: number };
    /** The node's centre. */
    node(id: string): { x: number; y: number };
    /** The edge's points, and the centre of its label. */
    edge(from: string, to: string): { points: { x: number; y: number }[]; x: number; y: number };
  }
  export function layout(graph: Graph): void;
}
