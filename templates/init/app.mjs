import { App, Stack } from 'aws-cdk-lib';
import { RowGate } from 'rowgate/cdk';

const stack = new Stack(new App(), 'RowGate');
new RowGate(stack, 'Gate', { contracts: 'contracts', alertEmail: stack.node.tryGetContext('alertEmail') });
