apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.0.0
status: active
description:
  purpose: One row for each order placed in the web shop, exported every night.
team:
  name: Checkout
schema:
  - name: orders
    logicalType: object
    properties:
      - { name: order_id, logicalType: string, primaryKey: true, logicalTypeOptions: { pattern: "^ORD-[0-9]+$" } }
      - name: email
        description: Where the confirmation went.
        logicalType: string
        classification: restricted
        logicalTypeOptions: { format: email }
      - name: amount
        description: The total with tax, in euros.
        logicalType: number
        physicalType: decimal(12,2)
        required: true
        logicalTypeOptions: { minimum: 0 }
      - name: status
        logicalType: string
        required: true
        logicalTypeOptions: { enum: [pending, paid, shipped] }
      - { name: created_at, logicalType: timestamp, required: true }
slaProperties:
  - { property: timeOfAvailability, value: "06:00" }
  - { property: volume, value: 800, valueExt: 2500, unit: rows/day }
  - { property: errorRate, value: 2, unit: percent }
