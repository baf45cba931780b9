export interface Item {
  name: string;
  cents: number;
}

export const formatPrice = (cents: number): string => `$${(cents / 100).toFixed(2)}`;

export function renderCart(items: Item[]): string {
  return items.map((item) => `${item.name} ${formatPrice(item.cents)}`).join("\n");
}
