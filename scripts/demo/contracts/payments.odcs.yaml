apiVersion: v3.1.0
kind: DataContract
id: payments
version: 1.0.0
status: active
description:
  purpose: Payments that the provider has settled, one JSON object a line.
team:
  name: Finance
schema:
  - name: payments
    logicalType: object
    properties:
      - { name: payment_id, logicalType: integer, primaryKey: true }
      - { name: method, logicalType: string, required: true, logicalTypeOptions: { enum: [card, transfer, wallet] } }
      - { name: amount, description: In euros., logicalType: number, required: true }
      - { name: settled_at, logicalType: timestamp, required: true }
slaProperties:
  - { property: latency, value: 36, unit: hours, element: payments.settled_at }
  - { property: volume, value: 500, valueExt: 2000, unit: rows/day }
  - { property: errorRate, value: 1, unit: percent }
