// Small values that outlive a reload. A browser that blocks cookies blocks localStorage too,
// and there they are kept in the tab's history entry, which needs no permission.

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function keep(key, value) {
  const kept = attempt(() => {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  });
  if (!kept) attempt(() => history.replaceState({ ...history.state, [key]: value }, ""));
}

export function recall(key) {
  return history.state?.[key] ?? attempt(() => JSON.parse(localStorage.getItem(key))) ?? null;
}
