package repair

// Activity is how this node's part in repair stands.
type Activity struct {
	// LackingBlocks of those on this node need more copies, or better placed ones.
	LackingBlocks, LackingBytes int64
	// CopiedBlocks counts the copies that this node has had made since its start.
	CopiedBlocks, CopiedBytes int64
	// Obstacle is why the last walk did not finish, if it did not.
	Obstacle string
}

// Activity may lag behind a change of members by the time of one sweep.
func (s *Service) Activity() Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activity
}

func (s *Service) note(change func(*Activity)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.activity)
}

func (c *chore) isLacking() bool { return len(c.plan.takers) > 0 || c.plan.waiting || c.plan.short }

// count adds those of the chores that are lacking.
func (a *Activity) count(chores []*chore) {
	for _, c := range chores {
		if c.isLacking() {
			a.LackingBlocks, a.LackingBytes = a.LackingBlocks+1, a.LackingBytes+c.Size
		}
	}
}
