apiVersion: v3.1.0
kind: DataContract
id: shipments
version: 1.0.0
status: active
description:
  purpose: Parcels that the carrier took, as its portal exports them.
team:
  name: Logistics
schema:
  - name: shipments
    logicalType: object
    properties:
      - { name: parcel, logicalType: string, primaryKey: true }
      - { name: postcode, logicalType: string, required: true, logicalTypeOptions: { pattern: "^[0-9]{5}$" } }
      - { name: weight_kg, logicalType: number, logicalTypeOptions: { exclusiveMinimum: 0 } }
      - { name: shipped_on, logicalType: date, required: true, logicalTypeOptions: { format: dd.MM.yyyy } }
slaProperties:
  - { property: timeOfAvailability, value: "06:00", scheduler: cron, schedule: "0 6 * * MON-FRI" }
  - { property: errorRate, value: 5, unit: percent }
customProperties:
  - property: rowgate
    value: { csv: { decimal: "," }, maxInvalidPercent: 20 }
